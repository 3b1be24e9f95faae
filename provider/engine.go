package provider

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"

	p "github.com/pulumi/pulumi-go-provider"
	"github.com/pulumi/pulumi/sdk/v3/go/common/util/cmdutil"
	"github.com/pulumi/pulumi/sdk/v3/go/common/workspace"
	"github.com/shirou/gopsutil/v4/process"
)

// What the plugin needs to know of the Pulumi CLI that started it.

var errOldCLI = errors.New(Name + " needs Pulumi 3.143.0 or later, and this CLI is older. " +
	"Nothing was changed. Upgrade Pulumi, and run the command again")

// RequireHandshake refuses an engine that has not said which deployment the plugin serves.
// Without that, one provider process could detach what another declares.
func RequireHandshake(inner p.Provider) p.Provider {
	var met atomic.Bool
	outer := inner
	outer.Handshake = func(ctx context.Context, req p.HandshakeRequest) (p.HandshakeResponse, error) {
		met.Store(true)
		return inner.Handshake(ctx, req)
	}
	outer.Configure = func(ctx context.Context, req p.ConfigureRequest) error {
		if !met.Load() {
			return errOldCLI
		}
		return inner.Configure(ctx, req)
	}
	return outer
}

// ledgerFolders returns a folder in the Pulumi home, and one for when that cannot be written.
func ledgerFolders() (folders []string) {
	for _, parent := range []func() (string, error){workspace.GetPulumiHomeDir, os.UserCacheDir} {
		if dir, err := parent(); err == nil {
			folders = append(folders, filepath.Join(dir, Name))
		}
	}
	return folders
}

func cliArguments() []string {
	args, _ := (&process.Process{Pid: int32(os.Getppid())}).CmdlineSlice()
	return args
}

// cliCommand returns the command that has started the plugin, or "" if it cannot tell. No call tells a plugin before
// the engine has begun to delete.
func cliCommand() string { return commandIn(cliArguments()) }

func commandIn(args []string) string {
	commands := map[string]string{
		"up": "up", "update": "up", "watch": "up", "destroy": "destroy", "down": "destroy", "dn": "destroy",
		"preview": "preview", "pre": "preview", "refresh": "refresh", "import": "import",
	}
	for i := 1; i < len(args); i++ {
		if isValue := slices.Contains([]string{"-C", "--cwd", "-s", "--stack"}, args[i-1]); commands[args[i]] != "" && !isValue {
			return commands[args[i]]
		}
	}
	return ""
}

// continuesOnError reports whether the engine goes on after a failed step. No call tells a plugin, so this reads the
// CLI's arguments. If they cannot be read, a failure counts as the end of the update, which is the safe side.
func continuesOnError() bool {
	return flagValue(cliArguments(), "--continue-on-error", cmdutil.IsTruthy(os.Getenv("PULUMI_CONTINUE_ON_ERROR")) ||
		cmdutil.IsTruthy(os.Getenv("PULUMI_OPTION_CONTINUE_ON_ERROR")))
}

func flagValue(args []string, flag string, value bool) bool {
	for _, arg := range args {
		if name, text, assigned := strings.Cut(arg, "="); name == flag {
			parsed, _ := strconv.ParseBool(text)
			value = parsed || !assigned
		}
	}
	return value
}
