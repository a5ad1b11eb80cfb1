package cluster

import (
	"net"
	"sync"
	"sync/atomic"
	"time"
)

// link is a set of TCP proxies on loopback that can be cut. A cut is silent, as a real one is:
// nobody is told, and what was sent meanwhile arrives late, even if its sender has given up.
type link struct {
	cut  atomic.Bool
	fail func(error)

	mu        sync.Mutex
	listeners map[string]net.Listener // By target.
}

// to returns the address that leads to target.
func (l *link) to(target string) string {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.listeners[target] == nil {
		listener, err := net.Listen("tcp", loopback+":0")
		if err != nil {
			l.fail(err)
			return target
		}
		l.listeners[target] = listener
		go func() {
			for near, err := listener.Accept(); err == nil; near, err = listener.Accept() {
				go l.connect(near, target)
			}
		}()
	}
	return l.listeners[target].Addr().String()
}

func (l *link) connect(near net.Conn, target string) {
	defer func() { _ = near.Close() }()
	l.awaitMended()
	far, err := net.Dial("tcp", target)
	if err != nil {
		return
	}
	defer func() { _ = far.Close() }()
	var sending sync.WaitGroup
	sending.Go(func() { l.carry(near, far) })
	l.carry(far, near)
	sending.Wait()
}

func (l *link) carry(from, to net.Conn) {
	defer func() { _ = to.(*net.TCPConn).CloseWrite() }()
	for buffer := make([]byte, 64<<10); ; {
		n, readErr := from.Read(buffer)
		l.awaitMended()
		if _, err := to.Write(buffer[:n]); err != nil || readErr != nil {
			return
		}
	}
}

func (l *link) awaitMended() {
	for l.cut.Load() {
		time.Sleep(5 * time.Millisecond)
	}
}

func (l *link) close() {
	l.cut.Store(false)
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, listener := range l.listeners {
		_ = listener.Close()
	}
}
