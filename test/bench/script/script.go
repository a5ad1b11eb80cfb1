// Package script runs a benchmark's program in another language, and talks to it in lines of JSON.
package script

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"time"
)

const answerPatience = 2 * time.Minute

// Script is a running program. It reads requests from its standard input, and answers on descriptor 3.
type Script struct {
	command  *exec.Cmd
	requests io.Writer
	pipe     *os.File
	answers  *json.Decoder
}

// Start returns once the program has given a first, empty answer. It gets only
// the environment given, so no proxy or exchange key of the user's reaches it.
func Start(ctx context.Context, env []string, program ...string) (*Script, error) {
	pipe, theirs, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	s := &Script{command: exec.CommandContext(ctx, program[0], program[1:]...), pipe: pipe, answers: json.NewDecoder(pipe)}
	s.command.Env, s.command.ExtraFiles = env, []*os.File{theirs}
	s.command.Stdout, s.command.Stderr = os.Stderr, os.Stderr
	if s.requests, err = s.command.StdinPipe(); err == nil {
		err = s.command.Start()
	}
	if _ = theirs.Close(); err != nil {
		_ = pipe.Close()
		return nil, err
	}
	if err := s.read(&struct{}{}); err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

// PID is the program's process id.
func (s *Script) PID() int { return s.command.Process.Pid }

// Ask sends one request, and reads its answer.
func (s *Script) Ask(request, answer any) error {
	if err := json.NewEncoder(s.requests).Encode(request); err != nil {
		return err
	}
	return s.read(answer)
}

func (s *Script) read(answer any) error {
	_ = s.pipe.SetReadDeadline(time.Now().Add(answerPatience))
	if err := s.answers.Decode(answer); err != nil {
		return fmt.Errorf("%s gave no answer: %w", s.command, err)
	}
	return nil
}

// Close ends the program.
func (s *Script) Close() {
	_ = s.command.Process.Kill()
	_ = s.command.Wait()
	_ = s.pipe.Close()
}
