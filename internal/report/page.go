package report

import (
	"bufio"
	"fmt"
	"io"
	"strings"

	"retryproof/internal/contract"
)

// Style is a terminal's code for a look.
type Style string

// The styles.
const (
	Plain  Style = ""
	Bold   Style = "1"
	Faint  Style = "2"
	Red    Style = "1;31"
	Green  Style = "1;32"
	Yellow Style = "1;33"
)

// Page writes lines for a person. It cleans each one, so untrusted text may go anywhere in it.
type Page struct {
	out   *bufio.Writer
	color bool
	// written and gap keep blank lines single, and away from both ends.
	written, gap bool
}

// NewPage returns a Page. The caller must Flush it.
func NewPage(w io.Writer, color bool) *Page { return &Page{out: bufio.NewWriter(w), color: color} }

// Line writes one line.
func (p *Page) Line(style Style, format string, args ...any) {
	text := Clean(fmt.Sprintf(format, args...))
	// A CI runner would take these for commands of its own.
	if text = strings.ReplaceAll(text, "##[", "## ["); strings.HasPrefix(strings.TrimSpace(text), "::") {
		text = strings.Replace(text, "::", ": :", 1)
	}
	if p.color && style != Plain {
		text = "\x1b[" + string(style) + "m" + text + "\x1b[0m"
	}
	if p.gap {
		text = "\n" + text
	}
	p.written, p.gap = true, false
	_, _ = p.out.WriteString(text + "\n") // Flush reports a failed write.
}

// Gap ends a paragraph.
func (p *Page) Gap() { p.gap = p.written }

// List writes a paragraph of points under a title, or nothing if there are none.
func (p *Page) List(title string, points []string) {
	if len(points) == 0 {
		return
	}
	p.Gap()
	p.Line(Bold, "%s", title)
	for _, point := range points {
		p.Line(Plain, "  - %s", point)
	}
	p.Gap()
}

// Contract writes a contract in plain words.
func (p *Page) Contract(c *contract.Contract) {
	for _, section := range c.Describe() {
		p.List(section.Title, section.Sentences)
	}
}

// Flush writes what is left, and returns the first error of any write.
func (p *Page) Flush() error { return p.out.Flush() }
