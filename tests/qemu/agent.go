package qemu

import (
	"bufio"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"net"
	"strconv"
	"strings"
	"time"

	"github.com/awsattach/pulumi-awsattach/internal/awssim"
)

// agentPorts is how many scripts agent.sh runs at once.
const agentPorts = 3

// A port is our end of one of agent.sh's serial ports.
type port struct {
	net.Conn
	lines *bufio.Reader
}

func newPort(conn net.Conn) port { return port{conn, bufio.NewReader(conn)} }

func (p port) send(script string) error {
	err := p.SetDeadline(time.Now().Add(hangLimit))
	if err == nil {
		_, err = fmt.Fprintln(p, base64.StdEncoding.EncodeToString([]byte(script)))
	}
	return err
}

func (p port) exchange(script string) (result awssim.CommandResult, err error) {
	if err := p.send(script); err != nil {
		return result, err
	}
	reply, err := p.lines.ReadString('\n')
	fields := strings.Split(reply, ",")
	if len(fields) != 3 {
		return result, errors.Join(err, fmt.Errorf("its reply was %q", reply))
	}
	status, statusErr := strconv.Atoi(fields[0])
	stdout, stdoutErr := base64.StdEncoding.DecodeString(fields[1])
	stderr, stderrErr := base64.StdEncoding.DecodeString(fields[2])
	return awssim.CommandResult{ExitCode: status, Stdout: string(stdout), Stderr: string(stderr)},
		errors.Join(err, statusErr, stdoutErr, stderrErr)
}

// awaitAgent makes the ports idle once a new agent has greeted on each.
func (m *Machine) awaitAgent(ports []port) (err error) {
	deadline := time.Now().Add(hangLimit)
	for _, p := range ports {
		err = errors.Join(err, p.SetDeadline(deadline))
		for line := ""; err == nil && !strings.HasSuffix(line, "ready\n"); {
			line, err = p.lines.ReadString('\n')
		}
		m.idle <- p
	}
	return err
}

// Run implements [awssim.Guest]. A script runs to its end even if ctx ends first.
func (m *Machine) Run(_ context.Context, script string) awssim.CommandResult {
	p := <-m.idle
	defer func() { m.idle <- p }()
	result, err := p.exchange(script)
	if err != nil {
		return awssim.CommandResult{ExitCode: -1, Stderr: "the guest did not answer: " + err.Error()}
	}
	return result
}

// Sh runs a script that must succeed, and returns its output. The script can use the functions in tools.sh.
func (m *Machine) Sh(script string) (string, error) {
	result := m.Run(context.Background(), "#!/bin/sh -e\n. /tools.sh\n"+script)
	if result.ExitCode != 0 {
		return "", fmt.Errorf("exit status %d of\n%s\n%s%s", result.ExitCode, script, result.Stdout, result.Stderr)
	}
	return strings.TrimSpace(result.Stdout), nil
}
