// Command demo takes the YAML example through up, a drill, a failover, a fence, an import
// and a destroy, with the real Pulumi CLI and a simulated AWS.
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"net/http/httptest"
	"os"
	"os/signal"
	"time"

	"github.com/awsattach/pulumi-awsattach/internal/awssim"
	"github.com/awsattach/pulumi-awsattach/internal/simguest"
	"github.com/awsattach/pulumi-awsattach/tests/harness"
)

// latencies are long enough to show the live status lines, and no longer.
var latencies = awssim.Latencies{
	VolumeAttach:    3 * time.Second,
	VolumeDetach:    3 * time.Second,
	InterfaceAttach: 2 * time.Second,
	InterfaceDetach: 2 * time.Second,
	InstanceStop:    2 * time.Second,
	Operation:       time.Second,
}

const scriptTime = time.Second

func main() {
	log.SetFlags(0)
	cli := flag.String("pulumi", "", "the Pulumi CLI to run (default: bin/pulumi)")
	flag.Parse()
	if err := run(*cli); err != nil {
		log.Fatal("demo: ", err)
	}
}

func run(cli string) error {
	// Ctrl-C ends the tour and not this process, which has files to remove.
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()

	sim := awssim.New(awssim.Options{Latencies: latencies})
	sim.Default().AddFixtures()
	defer sim.Close()
	for _, instance := range []string{awssim.InstanceA, awssim.InstanceB} {
		simguest.Install(sim.Default(), instance).SetScriptTime(scriptTime)
	}
	server := httptest.NewServer(sim)
	defer server.Close()

	dir, err := os.MkdirTemp("", "awsattach-demo-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	sandbox, err := harness.NewSandbox(dir, harness.SandboxOptions{
		Project: harness.ExampleProject("yaml"), Endpoint: server.URL, CLI: cli,
	})
	if err != nil {
		return err
	}
	defer sandbox.Close()
	// Pulumi draws by TERM, and a version manager's shim finds the CLI by HOME.
	for _, name := range []string{"TERM", "NO_COLOR", "HOME"} {
		if value, ok := os.LookupEnv(name); ok {
			sandbox.Setenv(name, value)
		}
	}
	if err := sandbox.LoadExample("yaml"); err != nil {
		return err
	}

	fmt.Printf("Running examples/yaml against a simulated AWS at %s.\n", server.URL)
	fmt.Println("No AWS account is used, and your Pulumi home and login are left alone.")
	t := &tour{ctx: ctx, sandbox: sandbox, cloud: sim.Default()}
	t.run()
	return t.err
}
