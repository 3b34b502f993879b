// Package differential plays workflows and scenarios on real n8n, against a
// mock provider, and records what happens in the format of observed.json.
// Everything runs in a network namespace that has only loopback.
package differential

import (
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"syscall"
)

// isolatedVariable marks the process that Isolate started.
const isolatedVariable = "RETRYPROOF_DIFFERENTIAL_ISOLATED"

// Isolate replaces the process with a copy of itself in a new network namespace
// and returns in that copy. Call it first in main or TestMain. It needs Linux and root.
func Isolate() error {
	if os.Getenv(isolatedVariable) == "" {
		unshare, noUnshare := exec.LookPath("unshare")
		self, noSelf := os.Executable()
		if err := errors.Join(noUnshare, noSelf); err != nil {
			return fmt.Errorf("making a network namespace: %w", err)
		}
		arguments := append([]string{unshare, "--net", self}, os.Args[1:]...)
		return syscall.Exec(unshare, arguments, append(os.Environ(), isolatedVariable+"=1"))
	}
	if err := requireLoopbackOnly(); err != nil {
		return err
	}
	_, err := output(exec.Command("ip", "link", "set", "lo", "up"))
	return err
}

func requireLoopbackOnly() error {
	interfaces, err := net.Interfaces()
	if err != nil {
		return err
	}
	if os.Getenv(isolatedVariable) == "" || len(interfaces) != 1 || interfaces[0].Flags&net.FlagLoopback == 0 {
		return errors.New("real n8n runs only in a network namespace of its own that has just loopback: call Isolate first")
	}
	return nil
}
