package harness

import "syscall"

// DiesWithParent is for a program that, unlike truefill, does not stop when its standard input closes.
func DiesWithParent() *syscall.SysProcAttr { return &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL} }
