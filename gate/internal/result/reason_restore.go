package result

// The warnings about what a release changed beside its pod templates.
var (
	ConfigUntried = warning("ConfigUntried")
	ConfigUnseen  = warning("ConfigUnseen")
	TemplatesOnly = warning("TemplatesOnly")
)
