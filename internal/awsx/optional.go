package awsx

import "github.com/aws/aws-sdk-go-v2/aws"

// Optional leaves an empty field out of a request, where "" would be refused or mean something else.
func Optional[T ~string](text T) *string {
	if text == "" {
		return nil
	}
	return aws.String(string(text))
}
