package cli

import (
	"context"
	"fmt"
	"path/filepath"
	"strings"
	"sync"

	"retryproof/internal/report"
)

// capsules holds the evidence of each workflow that check judges, until all are judged.
type capsules struct {
	folder string
	// sealed holds each archive under its *report.Result.
	sealed sync.Map
}

// judge checks a workflow and, if there is a folder to write to, seals the result.
func (c *capsules) judge(ctx context.Context, s *subject) (*report.Result, error) {
	r, err := checkSubject(ctx, s)
	if err != nil || c.folder == "" {
		return r, err
	}
	capsule, err := s.lab.Seal(s.workflow, r.Plan, r.Result)
	if err != nil {
		return nil, err
	}
	c.sealed.Store(r, capsule.Zip())
	return r, nil
}

// write writes capsule.zip for one workflow, and NAME.capsule.zip for each of several.
func (c *capsules) write(a *app, results []*report.Result) error {
	page, taken := report.NewPage(a.stderr, false), map[string]bool{}
	for _, r := range results {
		archive, ok := c.sealed.Load(r)
		if !ok {
			continue
		}
		name := capsuleName
		if len(results) > 1 {
			stem := strings.TrimSuffix(filepath.Base(r.ContractFile), contractSuffix)
			name = stem + "." + capsuleName
			// Some file systems ignore case.
			for n := 2; taken[strings.ToLower(name)]; n++ {
				name = fmt.Sprintf("%s-%d.%s", stem, n, capsuleName)
			}
			taken[strings.ToLower(name)] = true
		} else if holdsRepair(c.folder) {
			return fmt.Errorf("%s holds the capsule of a repair, which this one would replace; name another folder with -o", c.folder)
		}
		path := filepath.Join(c.folder, name)
		if err := a.writeFile(path, archive.([]byte)); err != nil {
			return err
		}
		page.Line(report.Plain, "Wrote the evidence for %s to %s.", r.Name(), path)
	}
	return page.Flush()
}
