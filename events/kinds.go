package events

// The kinds of facts. Where Kubernetes has the kind, this is its name.
const (
	KindNode           Kind = "Node"
	KindNodeClaim      Kind = "NodeClaim"
	KindCSINode        Kind = "CSINode"
	KindNodePool       Kind = "NodePool"
	KindNodeClass      Kind = "NodeClass"
	KindImageRelease   Kind = "ImageRelease"
	KindInstanceType   Kind = "InstanceType"
	KindPolicy         Kind = "DisruptionPolicy"
	KindGateResult     Kind = "Gate"
	KindCapacityBuffer Kind = "CapacityBuffer"
	KindPod            Kind = "Pod"
	KindPDB            Kind = "PodDisruptionBudget"
	KindNamespace      Kind = "Namespace"
	KindVolumeClaim    Kind = "PersistentVolumeClaim"
	KindVolume         Kind = "PersistentVolume"
	KindStorageClass   Kind = "StorageClass"
	KindSource         Kind = "Source"

	KindDeployment  Kind = "Deployment"
	KindReplicaSet  Kind = "ReplicaSet"
	KindStatefulSet Kind = "StatefulSet"
	KindDaemonSet   Kind = "DaemonSet"
	KindJob         Kind = "Job"
)

// The kinds of what the decider states. ObjectDeleted takes such a statement back.
const (
	KindRefusal      Kind = "Refusal"
	KindWarning      Kind = "Warning"
	KindWaveProposed Kind = "WaveProposed"
)

func (x *Node) Ref() Ref           { return Ref{KindNode, x.Name} }
func (x *NodeClaim) Ref() Ref      { return Ref{KindNodeClaim, x.Name} }
func (x *CSINode) Ref() Ref        { return Ref{KindCSINode, x.Name} }
func (x *NodePool) Ref() Ref       { return Ref{KindNodePool, x.Name} }
func (x *NodeClass) Ref() Ref      { return Ref{KindNodeClass, x.Name} }
func (x *ImageRelease) Ref() Ref   { return Ref{KindImageRelease, x.ID} }
func (x *InstanceType) Ref() Ref   { return Ref{KindInstanceType, x.Class + "/" + x.Name} }
func (x *Policy) Ref() Ref         { return Ref{KindPolicy, x.Name} }
func (x *GateResult) Ref() Ref     { return Ref{KindGateResult, x.Policy + "/" + x.Name} }
func (x *CapacityBuffer) Ref() Ref { return Ref{KindCapacityBuffer, x.Key} }
func (x *Pod) Ref() Ref            { return Ref{KindPod, x.Key} }
func (x *PDB) Ref() Ref            { return Ref{KindPDB, x.Key} }
func (x *Namespace) Ref() Ref      { return Ref{KindNamespace, x.Name} }
func (x *VolumeClaim) Ref() Ref    { return Ref{KindVolumeClaim, x.Key} }
func (x *Volume) Ref() Ref         { return Ref{KindVolume, x.Name} }
func (x *StorageClass) Ref() Ref   { return Ref{KindStorageClass, x.Name} }
func (x *Source) Ref() Ref         { return Ref{KindSource, x.Name} }
func (x *Refusal) Ref() Ref        { return Ref{KindRefusal, x.Node} }
func (x *Warning) Ref() Ref        { return Ref{KindWarning, x.Reason + "/" + x.Object.String()} }
func (x *WaveProposed) Ref() Ref   { return Ref{KindWaveProposed, x.Pool} }
func (x *Workload) Ref() Ref       { return Ref{x.Kind, x.Key} }
