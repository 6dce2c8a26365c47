#set page(paper: "$papersize$", margin: (x: 2.4cm, top: 2.3cm, bottom: 2.3cm))
