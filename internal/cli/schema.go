package cli

import (
	"github.com/spf13/cobra"

	"retryproof/internal/contract"
)

func init() { register(schemaCommand) }

func schemaCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use:     "schema",
		Short:   "Print the JSON Schema of contracts, for editors",
		Example: "  retryproof schema > contract.schema.json",
		Args:    cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			text, err := contract.Schema()
			if err != nil {
				return err
			}
			return a.writeFile(standardStream, text)
		},
	}
}
