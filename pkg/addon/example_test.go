package addon_test

import (
	"context"
	"fmt"
	"log"

	"github.com/addonctl/addonctl/internal/sandbox"
	"github.com/addonctl/addonctl/pkg/addon"
	"github.com/addonctl/addonctl/pkg/apis"
)

func Example() {
	// A program would get its aws.Config from config.LoadDefaultConfig.
	account := sandbox.New(sandbox.Options{})
	account.AddSampleCluster("demo")
	client := addon.NewClient(account.Config())

	config := apis.New("demo", "us-west-2") // or apis.Load, for a file
	config.Addons = []apis.Addon{{Name: "coredns", Version: "default"}}

	ctx := context.Background()
	plan, err := client.Plan(ctx, config, addon.Options{})
	if err != nil {
		log.Fatal(err)
	}
	for _, line := range plan.Changes[0].Diff {
		fmt.Println(line.What, line.From, "->", line.To)
	}

	result, err := client.Apply(ctx, plan, addon.ApplyOptions{})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(result.Outcomes[0].Name, result.Outcomes[0].Status)
	// Output:
	// version v1.12.1-eksbuild.2 -> v1.12.4-eksbuild.1
	// coredns changed
}
