package console

// oversightRoutes are the pages that look across decisions, in the order of the navigation.
func (c *Console) oversightRoutes() []route { return nil }

// oversightFunctions are the template functions that only those pages use.
var oversightFunctions = map[string]any{}
