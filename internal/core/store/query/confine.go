package query

// Confine is for mail that is left out unless a leaf asks for it, as junk is. It adds the condition that a message be
// usual, or meet the query by way of such a leaf. So a leaf in one branch of an OR does not widen the others.
func (q *Query) Confine(usual *Node, asks func(leaf *Node) bool) {
	ways := []*Node{usual}
	for _, n := range q.Required {
		way, isOnly := n.byWayOf(asks, true)
		if isOnly {
			return
		}
		if way != nil {
			ways = append(ways, way)
		}
	}
	if len(ways) > 1 {
		q.Required = append(q.Required, &Node{Kind: Or, Children: ways})
	}
}

// byWayOf returns the condition that a node has an outcome with the help of a leaf that asks, or nil if it cannot.
// It also reports whether the node has no other way to that outcome.
func (n *Node) byWayOf(asks func(*Node) bool, outcome bool) (way *Node, isOnly bool) {
	switch {
	case n.Kind == Not:
		return n.Children[0].byWayOf(asks, !outcome)
	case n.Kind > Not && outcome && asks(n):
		return n, true
	}
	var ways []*Node
	bound := 0 // how many children have no other way
	for _, child := range n.Children {
		if way, isOnly = child.byWayOf(asks, outcome); way != nil {
			ways = append(ways, way)
		}
		if isOnly {
			bound++
		}
	}
	whole, needsAll := n, outcome == (n.Kind == And)
	if !outcome {
		whole = &Node{Kind: Not, Children: []*Node{n}}
	}
	switch either := (&Node{Kind: Or, Children: ways}); {
	case len(ways) == 0:
		return nil, false
	case bound == len(n.Children), needsAll && bound > 0:
		return whole, true
	case needsAll:
		return &Node{Kind: And, Children: []*Node{whole, either}}, false
	default:
		return either, false
	}
}
