// Command premap writes the plans of the premapped statements.
package main

import (
	"log"
	"os"

	"retryproof/internal/sql"
)

func main() {
	plans, err := sql.Premap()
	if err == nil {
		err = os.WriteFile("premapped/plans.json", plans, 0o644)
	}
	if err != nil {
		log.Fatal(err)
	}
}
