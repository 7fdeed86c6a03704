package state

// The stable reason codes of refusals. docs/refusals.md explains each.
const (
	// Nothing calls for the node to go.
	NotManaged       = "NotManaged"
	NotInitialized   = "NotInitialized"
	Deleting         = "Deleting"
	Replacement      = "Replacement"
	ConsolidationOff = "ConsolidationOff"
	RecentlyUsed     = "RecentlyUsed"
	NoSaving         = "NoSaving"
	PriceUnknown     = "PriceUnknown"
	Resting          = "Resting"
	MidDeploy        = "MidDeploy"
	PendingPod       = "PendingPod"

	// Replank may not act.
	StaleInput     = "StaleInput"
	NoNodePool     = "NoNodePool"
	PolicyConflict = "PolicyConflict"
	PolicyInvalid  = "PolicyInvalid"
	BudgetInvalid  = "BudgetInvalid"
	Unsupported    = "Unsupported"
	ObserveOnly    = "ObserveOnly"
	NotHandedOver  = "NotHandedOver"
	Paused         = "Paused"
	Suspended      = "Suspended"

	// The node waits its turn.
	BudgetExhausted = "BudgetExhausted"
	PaceExhausted   = "PaceExhausted"
	OutsideWindow   = "OutsideWindow"
	ZoneOrder       = "ZoneOrder"
	Canary          = "Canary"
	Launching       = "Launching"
	Queued          = "Queued"

	// The rollout is held.
	RolloutHalted    = "RolloutHalted"
	AwaitingApproval = "AwaitingApproval"
	ImageTooYoung    = "ImageTooYoung"
	ImageDenied      = "ImageDenied"
	PoolOrder        = "PoolOrder"
	GateClosed       = "GateClosed"

	// Something on the node holds it.
	DoNotDisrupt  = "DoNotDisrupt"
	PodWindow     = "PodWindow"
	OwnerlessPod  = "OwnerlessPod"
	PDBNeverOpens = "PDBNeverOpens"
	PDBOverlap    = "PDBOverlap"
	PDBClosed     = "PDBClosed"
	LastReplica   = "LastReplica"
	LocalVolume   = "LocalVolume"
	NodeNotReady  = "NodeNotReady"
	PodReturned   = "PodReturned"
	DrainTimedOut = "DrainTimedOut"

	// Its pods have nowhere to go.
	NoRoom        = "NoRoom"
	PoolLimit     = "PoolLimit"
	PoolNotReady  = "PoolNotReady"
	LaunchFailing = "LaunchFailing"
	ZoneImpaired  = "ZoneImpaired"
)
