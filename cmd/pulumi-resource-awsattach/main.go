// Command pulumi-resource-awsattach is the provider plugin, which the Pulumi engine starts.
package main

import (
	"context"
	"fmt"
	"os"

	p "github.com/pulumi/pulumi-go-provider"
	host "github.com/pulumi/pulumi/sdk/v3/go/pulumi/provider"

	"github.com/awsattach/pulumi-awsattach/provider"
)

func main() {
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
