package v2

func (*Pool) Hub() {}
