package propose

import (
	"cmp"
	"slices"

	"retryproof/internal/contract"
	"retryproof/internal/engine"
	"retryproof/internal/node"
)

// Cover lists every write on a path that the contract does not list yet, as a
// guard or as an effect with both invariants.
func Cover(c *contract.Contract, program *engine.Program) {
	for _, site := range program.Reachable(program.Triggers()...) {
		listed := slices.ContainsFunc(c.Effects, func(e contract.Effect) bool { return e.Node == site.Name })
		if program.Writes(site) && !listed {
			c.AddEffect(site.Name, cmp.Or(site.Model.Harm, node.Record), "")
		}
	}
}
