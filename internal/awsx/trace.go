package awsx

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	awsmiddleware "github.com/aws/aws-sdk-go-v2/aws/middleware"
	"github.com/aws/smithy-go"
	"github.com/aws/smithy-go/middleware"
)

// Trace returns a config that tells of each attempt: its name, time and error
// code, but never its content, which may hold secrets.
func Trace(config aws.Config, tell func(string)) aws.Config {
	trace := func(ctx context.Context, in middleware.DeserializeInput, next middleware.DeserializeHandler) (middleware.DeserializeOutput, middleware.Metadata, error) {
		start := time.Now()
		out, metadata, err := next.HandleDeserialize(ctx, in)
		result := "ok"
		if answer, ok := errors.AsType[smithy.APIError](err); ok {
			result = answer.ErrorCode()
		} else if err != nil {
			result = "no answer"
		}
		tell(fmt.Sprintf("%s %s: %s in %s", awsmiddleware.GetServiceID(ctx), awsmiddleware.GetOperationName(ctx), result, time.Since(start).Round(time.Millisecond)))
		return out, metadata, err
	}
	config.APIOptions = append(slices.Clip(config.APIOptions), func(stack *middleware.Stack) error {
		return stack.Deserialize.Add(middleware.DeserializeMiddlewareFunc("Trace", trace), middleware.Before)
	})
	return config
}
