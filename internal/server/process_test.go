package server_test

import (
	"bufio"
	"fmt"
	"net"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"retryproof/internal/assist/mock"
	"retryproof/internal/cli"
)

// asCommand, as the test binary's first argument, makes it the retryproof command.
const asCommand = "retryproof"

func TestMain(m *testing.M) {
	if len(os.Args) > 1 && os.Args[1] == asCommand {
		os.Exit(cli.Main(os.Args[2:]))
	}
	mock.Main(m)
}

// replica is `retryproof serve` in a process of its own.
type replica struct {
	*exec.Cmd
	url string
	log *transcript
}

func serveCommand(t *testing.T, env variables) *exec.Cmd {
	self, err := os.Executable()
	must(t, err)
	cmd := exec.Command(self, asCommand, "serve", "--listen", "127.0.0.1:0")
	cmd.Env = []string{"GOCOVERDIR=" + t.TempDir()}
	for name, text := range env {
		cmd.Env = append(cmd.Env, name+"="+text)
	}
	return cmd
}

func launch(t *testing.T, env variables) *replica {
	r := &replica{Cmd: serveCommand(t, env), log: &transcript{}}
	r.Stderr = r.log
	stdout, err := r.StdoutPipe()
	must(t, err)
	must(t, r.Start())
	t.Cleanup(r.kill)
	line, err := bufio.NewReader(stdout).ReadString('\n')
	if err != nil {
		r.kill()
		t.Fatalf("the server did not start: %s", r.log)
	}
	r.url = strings.TrimSpace(line[strings.Index(line, "http://"):])
	return r
}

// kill is kill -9. The process may have ended already.
func (r *replica) kill() {
	_ = r.Process.Kill()
	_ = r.Wait()
}

// cluster is a PostgreSQL server that belongs to one test.
type cluster struct {
	t              *testing.T
	bin, directory string
	url            string
	port           int
	owner          *syscall.Credential
}

func startCluster(t *testing.T) *cluster {
	c := &cluster{t: t, bin: os.Getenv("RETRYPROOF_TEST_POSTGRES_BIN")}
	if c.bin == "" {
		t.Skip("RETRYPROOF_TEST_POSTGRES_BIN does not name the directory of initdb")
	}
	// t.TempDir's parent is closed to other users.
	directory, err := os.MkdirTemp("", "retryproof-postgres")
	must(t, err)
	t.Cleanup(func() { must(t, os.RemoveAll(directory)) })
	if os.Geteuid() == 0 {
		account, err := user.Lookup("postgres")
		must(t, err)
		uid, _ := strconv.Atoi(account.Uid)
		gid, _ := strconv.Atoi(account.Gid)
		must(t, os.Chown(directory, uid, gid))
		c.owner = &syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}
	}
	free, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	c.directory, c.port = directory, free.Addr().(*net.TCPAddr).Port
	c.url = fmt.Sprintf("postgres://postgres@127.0.0.1:%d/postgres?sslmode=disable", c.port)
	c.run("initdb", "--no-sync", "--auth=trust", "--username=postgres", "--encoding=UTF8", "--no-locale", "data")
	must(t, free.Close())
	c.start()
	t.Cleanup(c.crash)
	return c
}

func (c *cluster) run(program string, args ...string) {
	cmd := exec.Command(filepath.Join(c.bin, program), args...)
	cmd.Dir, cmd.SysProcAttr = c.directory, &syscall.SysProcAttr{Credential: c.owner}
	if output, err := cmd.CombinedOutput(); err != nil {
		c.t.Fatalf("%s: %v: %s", program, err, output)
	}
}

func (c *cluster) start() {
	c.run("pg_ctl", "start", "-w", "-D", "data", "-l", "log", "-o", fmt.Sprintf("-h 127.0.0.1 -p %d -k '' -F", c.port))
}

func (c *cluster) crash() { c.run("pg_ctl", "stop", "-w", "-D", "data", "-m", "immediate") }
