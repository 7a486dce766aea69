package own

func Wait(ch chan int) { <-ch }
