"""The methods of proof. Each is sound; none relies on numerical agreement."""
