package report

import (
	"bufio"
	"fmt"
	"io"
	"strings"
)

// GitHub writes annotations for GitHub Actions, and then the text report for the log.
func GitHub(w io.Writer, r *Report) error {
	data := strings.NewReplacer("%", "%25", "\n", "%0A", "##[", "## [")
	property := strings.NewReplacer("%", "%25", ":", "%3A", ",", "%2C")
	commands := map[level]string{levelError: "error", levelWarning: "warning", levelNote: "notice"}
	out := bufio.NewWriter(w)
	for _, result := range r.Results {
		for _, a := range r.Threshold.alerts(result) {
			fmt.Fprintf(out, "::%s file=%s,line=%d,title=%s::%s\n", commands[a.level],
				property.Replace(Clean(result.path())), a.line, property.Replace("RetryProof: "+a.rule), data.Replace(a.text()))
		}
	}
	if err := out.Flush(); err != nil {
		return err
	}
	return Text(w, r)
}
