// Command addonctl makes an Amazon EKS cluster's add-ons, and the IAM behind them, match an eksctl ClusterConfig.
package main

import (
	"os"
	"runtime/debug"
)

func main() {
	debug.SetTraceback("crash") // a panic would otherwise exit 2, which means "changes pending"
	os.Exit(run(os.Args[1:], os.Stdin, os.Stdout, os.Stderr))
}
