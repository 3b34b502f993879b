package propose

import (
	"fmt"
	"slices"
	"strings"

	"retryproof/internal/contract"
	"retryproof/internal/engine"
	"retryproof/internal/node"
	"retryproof/internal/node/call"
	"retryproof/internal/workflow"
)

// compile builds the program, with a guessed declaration for each community node on a path.
func compile(c *contract.Contract, w *workflow.Workflow, options engine.Options) *engine.Program {
	c.Declarations = slices.Clone(options.Declarations)
	program := engine.Compile(w, options)
	for _, site := range program.Reachable(program.Triggers()...) {
		if site.Halt == nil || site.Model.Trigger != nil || !isCommunity(site.Node) {
			continue
		}
		access, _ := call.Guess(site.Node)
		does := "only reads"
		if access.Writes() {
			does = "writes once for each item"
		}
		c.Declarations = append(c.Declarations, engine.Declaration{Node: site.Name, As: string(access)})
		c.Assumptions = append(c.Assumptions, contract.Assumption{
			ID:   "declared:" + site.Name,
			Text: fmt.Sprintf("The community node %q (%s) %s.", site.Name, site.Node.Type, does),
		})
	}
	if len(c.Declarations) == len(options.Declarations) {
		return program
	}
	program.Close()
	options.Declarations = c.Declarations
	return engine.Compile(w, options)
}

// assumeDefaults notes the writes that have no settings at all. Such an export
// has usually been stripped, and a clean result would say nothing of the real workflow.
func assumeDefaults(c *contract.Contract, program *engine.Program) {
	for _, effect := range c.Effects {
		if program.Site(effect.Node).Node.Parameters.Without("options").Len() == 0 && effect.Role == "" {
			c.Assumptions = append(c.Assumptions, contract.Assumption{
				ID:   "defaults:" + effect.Node,
				Text: fmt.Sprintf("%q has no settings in this export, and really runs its default operation with none.", effect.Node),
			})
		}
	}
}

func isCommunity(n *workflow.Node) bool {
	return !strings.HasPrefix(n.Type, node.Base) && !strings.HasPrefix(n.Type, node.LangChain)
}
