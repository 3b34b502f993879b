package repair

import (
	"net/http"
	"strconv"

	"retryproof/internal/node"
	"retryproof/internal/workflow"
)

const duplicateBody = `{"duplicate": true}`

// gate lets each event past a node once: past its trigger, or past the node
// that has answered the sender. It never lets a second attempt finish the first's work.
func (d *drafter) gate(after *workflow.Node, e *entrance) {
	for index := range d.connections.Get(after.Name, workflow.Main).Len() {
		from := port{after.Name, index}
		if len(d.links(from)) == 0 {
			continue
		}
		o := claimOptions{state: stateSeen, key: claimKey{prefix: quote(d.scope(after.Name) + "/" + strconv.Itoa(index) + "/")}}
		switch {
		case e == nil:
			o.whole, o.key.prefix, o.key.event = true, quote(d.scope(after.Name)+"/")+" + $runIndex + '/'", d.eventKey(after, "")
		case d.store == DataTable:
			o.key.event = e.key(output(after.Name)+".item.json", "")
		default:
			o.key.event = e.key("$json", "")
		}
		c := &chain{d.editor, spot{anchor: after, column: 1}, after.Name}
		links := d.detach(from)
		t := c.turnstile(d.store, o)
		d.connect(from, port{node: t.first}, port{node: t.keep})
		d.setLinks(t.won, links)
		if e != nil {
			d.answerCopy(c, t.lost, e)
		}
	}
}

// answerCopy gives a copy its answer, if the trigger has not. Nothing says
// whether the first attempt finished, so the answer is a 2xx only for a sender
// that would otherwise keep on retrying.
func (d *drafter) answerCopy(c *chain, lost port, e *entrance) {
	mode, last := e.mode(), port{}
	c.anchor.column--
	switch {
	case mode != node.LastNode && mode != node.ResponseNode:
		return
	case mode == node.ResponseNode && e.node.Type == webhookType && e.sender.RetriesErrors:
		last.node = c.beside("Answer copy", 2, respondNode(http.StatusOK, duplicateBody))
	case mode == node.ResponseNode && e.node.Type == webhookType:
		last.node = c.beside("Answer copy", 2, respondNode(http.StatusConflict, duplicateBody))
	case e.sender.RetriesErrors:
		last.node = c.beside("Answer copy", 2, setNode(duplicateBody, false))
	default:
		last.node = c.beside("Refuse copy", 2, stopNode("This event has been received before."))
	}
	d.connect(lost, last)
}

func (e *entrance) mode() node.ResponseMode { return e.plays[0].setting.Trigger.Model.Trigger.Mode }
