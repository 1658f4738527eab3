package rig

import "testing"

// NewDNS returns a resolver for a server that the rig does not start.
func NewDNS(t testing.TB) *DNS { return newDNS(t) }
