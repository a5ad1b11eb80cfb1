package natsd

import (
	"fmt"
	"log/slog"
	"strings"
	"sync/atomic"
	"time"
)

// logger passes the server's log to slog, and keeps the error that stopped its start.
type logger struct {
	to           *slog.Logger
	started      atomic.Bool
	fatal        atomic.Pointer[string]
	lastCallerAt atomic.Int64
}

func (l *logger) Fatalf(format string, args ...any) {
	message := fmt.Sprintf(format, args...)
	if l.started.Load() {
		l.to.Error(message)
		return
	}
	l.fatal.CompareAndSwap(nil, &message)
}

func (l *logger) Warnf(format string, args ...any) { l.to.Warn(fmt.Sprintf(format, args...)) }

// Errorf tells of at most one refused caller a second: a revoked strategy tries again for ever.
func (l *logger) Errorf(format string, args ...any) {
	message := fmt.Sprintf(format, args...)
	if !strings.Contains(message, " - cid:") {
		l.to.Error(message)
	} else if now := time.Now().Unix(); l.lastCallerAt.Swap(now) != now {
		l.to.Warn(message)
	}
}

func (l *logger) Noticef(format string, args ...any) { l.to.Debug(fmt.Sprintf(format, args...)) }
func (*logger) Debugf(string, ...any)                {}
func (*logger) Tracef(string, ...any)                {}
