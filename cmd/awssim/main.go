// Command awssim serves simulated EC2, Cloud Map, Systems Manager and STS on a
// loopback address, so that a program can be tried, and a failure drilled, without
// an AWS account. What it prints is a shell script that points the AWS SDKs at it.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/signal"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/awsattach/pulumi-awsattach/internal/awssim"
	"github.com/awsattach/pulumi-awsattach/internal/simguest"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, os.Args[1:], os.Stdout, os.Stderr)
	stop()
	if err != nil && !errors.Is(err, flag.ErrHelp) {
		fmt.Fprintln(os.Stderr, "awssim:", err)
		os.Exit(1)
	}
}

// run serves until the context ends.
func run(ctx context.Context, args []string, out, log io.Writer) error {
	s, err := parseFlags(args)
	if err != nil {
		return err
	}
	sim, fixtures := newSimulator(s, log)
	defer sim.Close()

	listener, err := net.Listen("tcp", net.JoinHostPort(s.host, strconv.Itoa(s.port)))
	if err != nil {
		return err
	}
	if _, err := io.WriteString(out, greeting("http://"+listener.Addr().String(), fixtures)); err != nil {
		return errors.Join(err, listener.Close())
	}
	server := &http.Server{Handler: sim, ReadHeaderTimeout: 10 * time.Second}
	defer context.AfterFunc(ctx, func() { _ = server.Close() })()
	if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}

func newSimulator(s settings, log io.Writer) (*awssim.Sim, []awssim.Fixture) {
	sim := awssim.New(s.options)
	simguest.InstallEverywhere(sim)
	fixtures := sim.Default().AddFixtures()
	s.drill.arrange(sim)
	report(sim, s.log, log)
	if s.throttle > 0 {
		sim.ThrottleFraction(s.throttle)
	}
	return sim, fixtures
}

func greeting(url string, fixtures []awssim.Fixture) string {
	lines := []string{"# Simulating EC2, Cloud Map, Systems Manager and STS at " + url}
	for _, variable := range awssim.Environment(url) {
		lines = append(lines, "export "+variable)
	}
	lines = append(lines, "# Account "+awssim.DefaultAccount+" holds:")
	for _, fixture := range fixtures {
		lines = append(lines, fmt.Sprintf("#   %-22s %s", fixture.ID, fixture.Description))
	}
	return strings.Join(lines, "\n") + "\n"
}
