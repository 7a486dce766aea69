package store

var results chan int

func Load() int { return <-results }
