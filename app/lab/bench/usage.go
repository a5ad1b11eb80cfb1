package bench

import (
	"time"

	"github.com/prometheus/procfs"
)

// Usage is what a process has cost so far.
type Usage struct {
	CPU           time.Duration
	ResidentBytes int
}

// Usage reads each of the Processes. It leaves out those that /proc does not show.
func (v *Venue) Usage() map[string]Usage {
	all := map[string]Usage{}
	for name, id := range v.Processes {
		process, err := procfs.NewProc(id)
		if err != nil {
			continue
		}
		if stat, err := process.Stat(); err == nil {
			all[name] = Usage{CPU: time.Duration(stat.CPUTime() * float64(time.Second)), ResidentBytes: stat.ResidentMemory()}
		}
	}
	return all
}

// ChildOf returns the id of a process's child, or 0.
func ChildOf(parent int) int {
	processes, _ := procfs.AllProcs() // Without /proc there are none.
	for _, process := range processes {
		if stat, err := process.Stat(); err == nil && stat.PPID == parent {
			return process.PID
		}
	}
	return 0
}
