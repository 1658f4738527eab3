// Package lazy compiles a pattern at its first use, so that a process which reads no mail does not hold it.
package lazy

import (
	"regexp"
	"sync"
)

// Regexp puts off regexp.MustCompile, and so its panic: some test must reach every pattern.
func Regexp(pattern string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })
}
