//go:build !linux

package harness

import "syscall"

// DiesWithParent can do nothing here: a program outlives tests that are killed.
func DiesWithParent() *syscall.SysProcAttr { return nil }
