// Package examples puts the sample config into the binary, for --sandbox.
package examples

import _ "embed"

// Cluster is the config for the sandbox's sample cluster.
//
//go:embed cluster.yaml
var Cluster string
