// Package streamfile reads the streams of the embedded NATS server from its
// files, whether or not it runs. That needs no login and no lock, and changes
// nothing: a server that starts on damaged files drops what it cannot read. It
// also fills a new stream, much faster than the server can.
package streamfile

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"hash"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sort"
	"strconv"
	"strings"
	"time"

	"github.com/minio/highwayhash"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/truefill/truefill/pkg/retry"
)

// ErrDamaged means that a file holds something other than what the server wrote.
var ErrDamaged = errors.New("damaged")

// A block file is a run of messages, each of them, in little-endian:
//
//	length u32, sequence u64, time u64, subject length u16, subject,
//	[headers length u32, headers], data, checksum u64
const (
	fixedSize    = 22
	checksumSize = 8
	hasHeaders   = 1 << 31
	// These bits of the sequence mark an erased message, and the note of a deleted one.
	notAMessage = 1<<63 | 1<<62

	// A message that the server is still writing is whole a moment later.
	rereads     = 10
	rereadPause = 20 * time.Millisecond
)

// Stream is one stream's folder.
type Stream struct{ Dir string }

// Find lists the streams in a server's folder whose names match a pattern.
func Find(serverDir, pattern string) ([]Stream, error) {
	// Glob takes a folder that it may not read for an empty one.
	if _, err := os.ReadDir(serverDir); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	names, err := fs.Glob(os.DirFS(serverDir), "jetstream/*/streams/"+pattern)
	streams := make([]Stream, len(names))
	for i, name := range names {
		streams[i].Dir = filepath.Join(serverDir, name)
	}
	return streams, err
}

// Name is the stream's name.
func (s Stream) Name() string { return filepath.Base(s.Dir) }

// Config reads the stream's configuration.
func (s Stream) Config() (config jetstream.StreamConfig, err error) {
	path := filepath.Join(s.Dir, "meta.inf")
	data, err := os.ReadFile(path)
	if err == nil && json.Unmarshal(data, &config) != nil {
		err = fmt.Errorf("%s is %w", path, ErrDamaged)
	}
	return config, err
}

// Handler receives a message. Its data is valid until it returns.
type Handler func(seq uint64, data []byte) error

// Read passes the messages after a sequence to handle, as far as the files go.
func (s Stream) Read(ctx context.Context, after uint64, handle Handler) error {
	blocks, err := s.blocks()
	if err != nil {
		return err
	}
	later := sort.Search(len(blocks), func(i int) bool { return s.firstSeq(blocks[i])-1 > after })
	for _, block := range blocks[max(0, later-1):] {
		if err := s.readBlock(ctx, block, after, handle); err != nil {
			return err
		}
	}
	return nil
}

// Last returns the newest message that can be read, or nil.
func (s Stream) Last(ctx context.Context) (last []byte, err error) {
	blocks, err := s.blocks()
	for _, block := range slices.Backward(blocks) {
		err = s.readBlock(ctx, block, 0, func(_ uint64, data []byte) error {
			last = append(last[:0], data...)
			return nil
		})
		if last != nil {
			return last, nil
		}
	}
	return nil, err
}

func (s Stream) blocks() (numbers []int, err error) {
	entries, err := os.ReadDir(filepath.Join(s.Dir, "msgs"))
	for _, entry := range entries {
		if number, err := strconv.Atoi(strings.TrimSuffix(entry.Name(), ".blk")); err == nil {
			numbers = append(numbers, number)
		}
	}
	slices.Sort(numbers)
	return numbers, err
}

func (s Stream) path(block int) string {
	return filepath.Join(s.Dir, "msgs", strconv.Itoa(block)+".blk")
}

// firstSeq is 0 for a block that has no message to show, which then sorts last and is read in its turn.
func (s Stream) firstSeq(block int) uint64 {
	file, err := os.Open(s.path(block))
	if err != nil {
		return 0
	}
	defer func() { _ = file.Close() }()
	var seq [8]byte
	_, _ = file.ReadAt(seq[:], 4)
	return binary.LittleEndian.Uint64(seq[:])
}

func (s Stream) checksum(block int) (hash.Hash64, error) {
	key := sha256.Sum256(fmt.Appendf(nil, "%s-%d", s.Name(), block))
	return highwayhash.New64(key[:])
}

// sum covers a message, up to its checksum, but for its lengths.
func sum(checksum hash.Hash64, content []byte, subjectEnd, body int) uint64 {
	checksum.Reset()
	for _, part := range [...][]byte{content[4:20], content[fixedSize:subjectEnd], content[body:]} {
		_, _ = checksum.Write(part) // A hash takes all that it is given.
	}
	return checksum.Sum64()
}

func (s Stream) readBlock(ctx context.Context, block int, after uint64, handle Handler) error {
	checksum, err := s.checksum(block)
	if err != nil {
		return err
	}
	path := s.path(block)
	content, err := os.ReadFile(path)
	for offset, end, tries := 0, len(content), 0; err == nil && offset < end; {
		m, problem := parse(content[offset:], checksum)
		switch {
		case ctx.Err() != nil:
			return context.Cause(ctx)
		case problem == cutShort && tries < rereads:
			tries++
			retry.Sleep(ctx, rereadPause)
			content, err = os.ReadFile(path)
			offset = min(offset, len(content))
		case problem != "":
			return fmt.Errorf("%s is %w: the message at byte %d %s", path, ErrDamaged, offset, problem)
		default:
			if offset += m.size; m.seq&notAMessage == 0 && m.seq > after {
				err = handle(m.seq, m.data)
			}
		}
	}
	return err
}

const cutShort = "is cut short"

type message struct {
	seq  uint64
	data []byte
	size int
}

func parse(content []byte, checksum hash.Hash64) (m message, problem string) {
	if len(content) < fixedSize {
		return m, cutShort
	}
	le := binary.LittleEndian
	length := le.Uint32(content)
	m.size, m.seq = int(length&^hasHeaders), le.Uint64(content[4:])
	if m.size > len(content) {
		return m, cutShort
	}
	subjectEnd, end := fixedSize+int(le.Uint16(content[20:])), m.size-checksumSize
	body, headers := subjectEnd, 0
	if length&hasHeaders != 0 {
		if body += 4; body <= end {
			headers = int(le.Uint32(content[subjectEnd:]))
		}
	}
	if body+headers > end {
		return m, "has impossible lengths"
	}
	if sum(checksum, content[:end], subjectEnd, body) != le.Uint64(content[end:]) {
		return m, "does not match its checksum"
	}
	m.data = content[body+headers : end]
	return m, ""
}
