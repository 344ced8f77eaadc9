"""The search for points. It only proposes; every point is verified on the claim as typed."""
