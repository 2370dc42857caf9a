const form = document.querySelector("form");

function filter() {
  const text = form.elements.text.value.toLowerCase();
  let shown = 0;
  for (const article of document.querySelectorAll("article")) {
    const wanted = form.elements[article.dataset.status].checked;
    article.hidden = !(wanted && article.textContent.toLowerCase().includes(text));
    shown += !article.hidden;
  }
  form.elements.shown.value = `${shown} shown`;
}

form.addEventListener("input", filter);
form.addEventListener("submit", (event) => event.preventDefault());
filter();
