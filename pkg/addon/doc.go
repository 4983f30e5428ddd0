// Package addon makes an EKS cluster's add-ons, its pod identity associations
// and the roles behind both match a ClusterConfig.
//
//	config ─────────────┐
//	                    ├─ plan ─▶ Plan ─ Client.Apply ─▶ Result
//	AWS ─ observe ─▶ state (pure)  (data)       └─ Events
//
// [Client.Plan] reads AWS side by side and then decides, with no further call.
// If it returns [apis.Problems], the run is refused. [Client.Apply] carries a
// plan out. Both may be repeated at any point, since AWS is the only state.
//
// To read the code, start with task.converge, which is the whole order of an
// update, and entry.identity, which is the whole identity table.
package addon
