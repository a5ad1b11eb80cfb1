//go:build !linux

package crash_test

import "testing"

func (*disk) under(t *testing.T, _ func()) {
	t.Skip("holding an fsync needs Linux's seccomp")
}
