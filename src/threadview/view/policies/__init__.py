"""What a view holds besides its head. Each policy asks for room, and the planner alone hands it out.

To add one, subclass `Policy` in a file of its own and list it in `ViewMaker._policies`.
"""
