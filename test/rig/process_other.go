//go:build !linux

package rig

import "syscall"

func dieWithParent(*syscall.SysProcAttr, syscall.Signal) {}

// LimitFileSize needs Linux.
func (s *Server) LimitFileSize(uint64) { Missing(s.t, "prlimit") }
