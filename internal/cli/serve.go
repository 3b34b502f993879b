package cli

import (
	"cmp"
	"fmt"
	"log/slog"
	"net"
	"os"

	"github.com/spf13/cobra"

	"retryproof/internal/server"
	"retryproof/internal/server/config"
)

func init() { register(serveCommand) }

func serveCommand(a *app) *cobra.Command {
	var listen, scripts string
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Serve the workbench and the HTTP API",
		Long: `Serves the workbench and the API. With no settings it listens on loopback and
keeps everything in memory, so nothing outlasts it. DATABASE_URL selects
PostgreSQL, and RETRYPROOF_ENV=production the production rules.
docs/deployment.md lists every setting. Logs go to standard error, as JSON.`,
		Example: `  retryproof serve
  retryproof serve --listen 127.0.0.1:9000 --scripts=off`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			settings, err := config.Read(os.Getenv)
			if err != nil {
				return err
			}
			if scripts != "" {
				settings.Scripts = scripts == "on"
			}
			log := slog.New(slog.NewJSONHandler(a.stderr, nil))
			s, err := server.Open(cmd.Context(), settings, log)
			if err != nil {
				return err
			}
			defer s.Close()
			listener, err := net.Listen("tcp", cmp.Or(listen, settings.Listen))
			if err != nil {
				return fmt.Errorf("%w; choose another address with --listen", err)
			}
			log.Info("listening", "address", listener.Addr().String(), "production", settings.Production, "postgres", settings.DatabaseURL != "", "scripts", settings.Scripts)
			fmt.Fprintf(a.stdout, "RetryProof is at http://%s\n", listener.Addr())
			return s.Serve(cmd.Context(), listener)
		},
	}
	cmd.Flags().StringVar(&listen, "listen", "", "the `ADDR` to listen on (default 127.0.0.1:8080; in production :8080; PORT changes the port)")
	cmd.Flags().Var(choice{&scripts, []string{"on", "off"}}, "scripts", "whether uploaded JavaScript runs, in a sandbox (default on; in production off)")
	return cmd
}
