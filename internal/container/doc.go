// Package container has the data structures that the scheduler is made of: an intrusive list, a deque, and a stack of spares.
package container
