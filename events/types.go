package events

// These names are part of the stored format.

func (*Node) Type() Type            { return "NodeObserved" }
func (*NodeClaim) Type() Type       { return "NodeClaimObserved" }
func (*CSINode) Type() Type         { return "CSINodeObserved" }
func (*NodePool) Type() Type        { return "NodePoolObserved" }
func (*NodeClass) Type() Type       { return "NodeClassObserved" }
func (*ImageRelease) Type() Type    { return "ImageReleaseObserved" }
func (*InstanceType) Type() Type    { return "InstanceTypeObserved" }
func (*Policy) Type() Type          { return "PolicyObserved" }
func (*GateResult) Type() Type      { return "GateResultObserved" }
func (*CapacityBuffer) Type() Type  { return "CapacityBufferObserved" }
func (*Pod) Type() Type             { return "PodObserved" }
func (*PDB) Type() Type             { return "PDBObserved" }
func (*Namespace) Type() Type       { return "NamespaceObserved" }
func (*VolumeClaim) Type() Type     { return "VolumeClaimObserved" }
func (*Volume) Type() Type          { return "VolumeObserved" }
func (*StorageClass) Type() Type    { return "StorageClassObserved" }
func (*Source) Type() Type          { return "SourceObserved" }
func (*Workload) Type() Type        { return "WorkloadObserved" }
func (*Refusal) Type() Type         { return "NodeRefused" }
func (*Warning) Type() Type         { return "WarningRaised" }
func (*WaveProposed) Type() Type    { return "WaveProposed" }
func (*ObjectDeleted) Type() Type   { return "ObjectDeleted" }
func (*ImageChanged) Type() Type    { return "ImageChanged" }
func (*DecisionMade) Type() Type    { return "DecisionMade" }
func (*PlanMade) Type() Type        { return "PlanMade" }
func (*TargetPlanned) Type() Type   { return "TargetPlanned" }
func (*PlanEnded) Type() Type       { return "PlanEnded" }
func (*LaunchOrdered) Type() Type   { return "LaunchOrdered" }
func (*LaunchWithdrawn) Type() Type { return "LaunchWithdrawn" }
func (*LaunchEnded) Type() Type     { return "LaunchEnded" }
func (*DrainAdmitted) Type() Type   { return "DrainAdmitted" }
func (*DrainCancelled) Type() Type  { return "DrainCancelled" }
func (*CanaryReleased) Type() Type  { return "CanaryReleased" }
func (*RolloutStarted) Type() Type  { return "RolloutStarted" }
func (*RolloutPromoted) Type() Type { return "RolloutPromoted" }
func (*RolloutHalted) Type() Type   { return "RolloutHalted" }
func (*RolloutResumed) Type() Type  { return "RolloutResumed" }
func (*RolloutFinished) Type() Type { return "RolloutFinished" }
func (*ClaimCreated) Type() Type    { return "ClaimCreated" }
func (*ClaimRejected) Type() Type   { return "ClaimRejected" }
func (*NodeCordoned) Type() Type    { return "NodeCordoned" }
func (*MoveStarted) Type() Type     { return "MoveStarted" }
func (*PodEvicted) Type() Type      { return "PodEvicted" }
func (*MoveRefused) Type() Type     { return "MoveRefused" }
func (*NodeExcluded) Type() Type    { return "NodeExcluded" }
func (*ClaimDeleted) Type() Type    { return "ClaimDeleted" }
func (*DrainSettled) Type() Type    { return "DrainSettled" }
func (*DrainEnded) Type() Type      { return "DrainEnded" }

// Vocabulary returns an empty event of every type.
func Vocabulary() []Event {
	return []Event{
		&Node{}, &NodeClaim{}, &CSINode{}, &NodePool{}, &NodeClass{},
		&ImageRelease{}, &InstanceType{}, &Policy{}, &GateResult{}, &CapacityBuffer{},
		&Pod{}, &PDB{}, &Namespace{}, &VolumeClaim{}, &Volume{},
		&StorageClass{}, &Source{}, &Workload{}, &Refusal{}, &Warning{},
		&WaveProposed{}, &ObjectDeleted{}, &ImageChanged{}, &DecisionMade{}, &PlanMade{},
		&TargetPlanned{}, &PlanEnded{}, &LaunchOrdered{}, &LaunchWithdrawn{}, &LaunchEnded{},
		&DrainAdmitted{}, &DrainCancelled{}, &CanaryReleased{}, &RolloutStarted{}, &RolloutPromoted{},
		&RolloutHalted{}, &RolloutResumed{}, &RolloutFinished{}, &ClaimCreated{}, &ClaimRejected{},
		&NodeCordoned{}, &MoveStarted{}, &PodEvicted{}, &MoveRefused{}, &NodeExcluded{},
		&ClaimDeleted{}, &DrainSettled{}, &DrainEnded{},
	}
}
