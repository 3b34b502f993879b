// Package version says which RetryProof this is.
package version

import "runtime/debug"

// Number is the release that this source is, or leads to.
const Number = "0.1.0"

// String returns Number and, if the build knows it, the commit.
func String() string {
	if info, ok := debug.ReadBuildInfo(); ok {
		for _, setting := range info.Settings {
			if setting.Key == "vcs.revision" {
				return Number + " (" + setting.Value[:min(12, len(setting.Value))] + ")"
			}
		}
	}
	return Number
}
