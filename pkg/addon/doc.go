// Package addon makes an EKS cluster's add-ons, its pod identity associations
// and the roles behind both match a ClusterConfig.
//
// [Client.Plan] reads AWS and returns a [Plan]. If it returns [apis.Problems], the run
// is refused. [Client.Apply] carries a plan out. Both may be repeated at any point,
// since AWS is the only state. The package prints nothing; set ApplyOptions.Events to see progress.
package addon
