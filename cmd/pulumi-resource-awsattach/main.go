// Command pulumi-resource-awsattach is the provider plugin, which the Pulumi engine starts.
package main

import (
	"context"
	"fmt"
	"os"
	"runtime/debug"

	p "github.com/pulumi/pulumi-go-provider"
	host "github.com/pulumi/pulumi/sdk/v3/go/pulumi/provider"

	"github.com/awsattach/pulumi-awsattach/provider"
)

// gcPercent spends processor time on memory. The plugin mostly waits, with hundreds of operations in flight.
const gcPercent = 15

func main() {
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(gcPercent)
	}
	err := p.RunProviderF(context.Background(), provider.Name, provider.Version,
		func(*host.HostClient) (p.Provider, error) {
			built, err := provider.New()
			return provider.RequireHandshake(built), err
		})
	if err != nil {
		fmt.Fprintln(os.Stderr, "error:", err)
		os.Exit(1)
	}
}
