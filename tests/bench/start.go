package main

import (
	"bufio"
	"context"
	"net/http/httptest"
	"os/exec"
	"slices"
	"strings"
	"time"

	rpc "github.com/pulumi/pulumi/sdk/v3/proto/go"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/protobuf/types/known/emptypb"
	"google.golang.org/protobuf/types/known/structpb"

	"github.com/awsattach/pulumi-awsattach/internal/awssim"
	"github.com/awsattach/pulumi-awsattach/tests/bench/workload"
)

const starts = 21

// startResult holds the seconds from starting the plugin to its first answer,
// and the AWS calls that it made while it was configured and checked a resource.
type startResult struct {
	Median, Worst float64
	Calls         int
}

func (b *bench) measureStart(ctx context.Context) error {
	sim := awssim.New(awssim.Realistic)
	server := httptest.NewServer(sim)
	defer server.Close()
	inputs, err := structpb.NewStruct(workload.Volume.Arrange(sim.Default(), 1)[0])
	if err != nil {
		return err
	}
	seconds := make([]float64, starts)
	for i := range seconds {
		if seconds[i], err = b.startOnce(ctx, server.URL, inputs); err != nil {
			return err
		}
	}
	slices.Sort(seconds)
	return b.save(func(r *results) {
		r.Start = &startResult{Median: seconds[starts/2], Worst: seconds[starts-1], Calls: len(sim.Calls())}
	})
}

func (b *bench) startOnce(
	ctx context.Context, endpoint string, inputs *structpb.Struct,
) (seconds float64, _ error) {
	cmd := exec.CommandContext(ctx, b.plugin)
	cmd.Env = append(awssim.Environment(endpoint), "HOME="+b.dir)
	stdout, err := cmd.StdoutPipe()
	if err != nil {
		return 0, err
	}
	began := time.Now()
	if err := cmd.Start(); err != nil {
		return 0, err
	}
	defer func() { _, _ = cmd.Process.Kill(), cmd.Wait() }()
	port, err := bufio.NewReader(stdout).ReadString('\n')
	if err != nil {
		return 0, err
	}
	address := "127.0.0.1:" + strings.TrimSpace(port)
	connection, err := grpc.NewClient(address, grpc.WithTransportCredentials(insecure.NewCredentials()))
	if err != nil {
		return 0, err
	}
	defer connection.Close()
	plugin := rpc.NewResourceProviderClient(connection)
	if _, err := plugin.GetPluginInfo(ctx, &emptypb.Empty{}); err != nil {
		return 0, err
	}
	seconds = time.Since(began).Seconds()

	// The plugin only names its notes after the engine's address, so any will do.
	if _, err := plugin.Handshake(ctx, &rpc.ProviderHandshakeRequest{EngineAddress: address}); err != nil {
		return 0, err
	}
	if _, err := plugin.Configure(ctx, &rpc.ConfigureRequest{Args: &structpb.Struct{}}); err != nil {
		return 0, err
	}
	urn := "urn:pulumi:dev::bench::" + workload.Volume.Token() + "::r0"
	_, err = plugin.Check(ctx, &rpc.CheckRequest{Urn: urn, News: inputs})
	return seconds, err
}
