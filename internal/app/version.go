package app

import (
	"fmt"
	"runtime"
	"runtime/debug"
)

// Version is that of the program. It is a variable only so that the linker can stamp a release.
var Version = "0.1.0"

// Build describes this binary in one line.
func Build() string {
	commit := ""
	if info, ok := debug.ReadBuildInfo(); ok {
		for _, setting := range info.Settings {
			if setting.Key == "vcs.revision" {
				commit = fmt.Sprintf("commit %.12s, ", setting.Value)
			}
		}
	}
	return fmt.Sprintf("postmeter %s (%s%s, %s/%s)", Version, commit, runtime.Version(), runtime.GOOS, runtime.GOARCH)
}
