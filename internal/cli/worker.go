package cli

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"os"
	"time"

	"github.com/spf13/cobra"

	"retryproof/internal/assist"
)

func init() { register(workerCommand) }

func workerCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "worker",
		Short: "Run Codex for a production server, on a machine of its own",
		Long: `Takes signed requests for live repairs from "retryproof serve", runs Codex, and
streams back a signed candidate. It needs Codex, OPENAI_API_KEY,
RETRYPROOF_WORKER_TOKEN and RETRYPROOF_WORKER_SIGNING_SECRET, and refuses to
start beside the server's database or session secret.`,
		Example: "  retryproof worker --listen :8081",
		Args:    cobra.NoArgs,
	}
	listen := cmd.Flags().String("listen", "127.0.0.1:8081", "listen on `ADDR`")
	slots := cmd.Flags().Int("concurrency", 2, "run at most `N` repairs at once")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error { return a.work(cmd.Context(), *listen, *slots) }
	return cmd
}

func (a *app) work(ctx context.Context, address string, slots int) error {
	for _, name := range []string{"DATABASE_URL", "SESSION_SIGNING_SECRET"} {
		if os.Getenv(name) != "" {
			return fmt.Errorf("the worker must hold none of the server's secrets; unset %s", name)
		}
	}
	if slots < 1 {
		return errors.New("--concurrency must be at least 1")
	}
	config, err := assist.FromEnv(os.Getenv)
	if err != nil {
		return err
	}
	log := slog.New(slog.NewJSONHandler(a.stderr, nil))
	worker, err := config.Worker(slots, log)
	if err != nil {
		return err
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", address)
	if err != nil {
		return err
	}
	server := &http.Server{
		Handler: worker.Handler(), ErrorLog: slog.NewLogLogger(log.Handler(), slog.LevelWarn),
		ReadHeaderTimeout: 10 * time.Second, ReadTimeout: config.Timeouts.WorkerCall, WriteTimeout: config.Timeouts.WorkerCall, IdleTimeout: time.Minute,
		// A signal ends every turn, and with it Codex.
		BaseContext: func(net.Listener) context.Context { return ctx },
	}
	log.Info("worker listening", "address", listener.Addr().String(), "model", config.CodexModel)
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(listener) }()
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
	}
	grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), 10*time.Second)
	defer cancel()
	return server.Shutdown(grace)
}
