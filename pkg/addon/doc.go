// Package addon makes an EKS cluster's add-ons, pod identity associations and IRSA
// service accounts, and the roles behind them, match a ClusterConfig.
//
// [Client.Plan] reads AWS and returns a [Plan]. If it returns [apis.Problems], the run
// is refused. [Client.Apply] carries a plan out. Both may be repeated at any point,
// since AWS is the only state. The package prints nothing; set ApplyOptions.Events to see progress.
package addon
